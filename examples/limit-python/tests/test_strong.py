"""It leaves one real gap for mutgrade to find: a range of one number."""

import unittest

from limit import limit


class Strong(unittest.TestCase):
    def test_keeps_a_value_inside_the_range(self):
        self.assertEqual(limit(4, 1, 9), 4)

    def test_moves_a_value_outside_the_range_to_its_nearer_end(self):
        self.assertEqual(limit(-3, 1, 9), 1)
        self.assertEqual(limit(12, 1, 9), 9)

    def test_keeps_the_ends_of_the_range(self):
        self.assertEqual(limit(1, 1, 9), 1)
        self.assertEqual(limit(9, 1, 9), 9)

    def test_refuses_an_inverted_range(self):
        with self.assertRaises(ValueError):
            limit(4, 9, 1)
