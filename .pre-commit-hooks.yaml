- id: mutgrade-lock
  name: mutgrade lock
  description: Fail if the prompts, the cases or the grader differ from prompt.lock.json.
  entry: mutgrade lock --check
  language: system
  pass_filenames: false
  always_run: true
