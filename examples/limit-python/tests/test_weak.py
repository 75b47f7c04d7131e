"""Green, and nearly blind."""

import unittest

from limit import limit


class Weak(unittest.TestCase):
    def test_gives_a_number(self):
        self.assertIsInstance(limit(4, 1, 9), int)
