"""One pipeline for admission, the dry run and the command line: dispatch, exemptions, mutation, attribution, modes."""
