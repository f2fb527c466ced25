-- Redis's keys, as tables. `kind` is 0 for a string, 1 a hash, 2 a list and 3 a sorted set.
-- `expires` is in milliseconds since 1970.
CREATE TABLE keys (
  id      INTEGER PRIMARY KEY,
  name    BLOB NOT NULL UNIQUE,
  kind    INTEGER NOT NULL,
  expires INTEGER
) STRICT;
CREATE INDEX keys_by_expiry ON keys (expires) WHERE expires IS NOT NULL;

-- The fields of a hash. A string is one field with an empty name.
CREATE TABLE fields (
  key   INTEGER NOT NULL,
  name  BLOB NOT NULL,
  value BLOB NOT NULL,
  UNIQUE (key, name)
) STRICT;

-- The elements of a list. Its positions are consecutive.
CREATE TABLE elements (
  key      INTEGER NOT NULL,
  position INTEGER NOT NULL,
  value    BLOB NOT NULL,
  UNIQUE (key, position)
) STRICT;

-- The members of a sorted set. Scores are whole numbers.
CREATE TABLE members (
  key    INTEGER NOT NULL,
  member BLOB NOT NULL,
  score  INTEGER NOT NULL,
  PRIMARY KEY (key, member)
) STRICT, WITHOUT ROWID;
CREATE INDEX members_by_score ON members (key, score, member);
