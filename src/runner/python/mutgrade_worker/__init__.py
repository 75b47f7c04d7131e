"""The worker behind the pytest and unittest engines.

It is a small family of processes:

    controller         talks to mutgrade, compiles mutants, decides what to run (driver, judge)
    └ load server      the framework, paused before it imports any mutated file (launch, host)
      ├ child          imports the project with a mutant in it, or with probes for the survey
      └ warm server    the framework, paused after collection
        ├ child        swaps one function's code and runs tests (jobs)
        └ checkpoint   the framework, paused after some of the tests, with children of both kinds

The controller never imports the project, and the servers never run a mutant.
"""
