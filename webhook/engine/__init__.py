"""One engine for admission, the dry run and the command line: mutate, validate, apply modes."""
