-- A state is the digest of a project's stamp.
CREATE TABLE uses (state TEXT PRIMARY KEY, time REAL NOT NULL) STRICT;

CREATE TABLE items (
  state TEXT NOT NULL,
  shelf INTEGER NOT NULL,
  key TEXT NOT NULL,
  run TEXT NOT NULL,
  seal TEXT NOT NULL,
  body TEXT NOT NULL, -- JSON
  UNIQUE (state, shelf, key)
) STRICT;
