"""One slice for each kind of test, and the catalog that joins them into a Plan."""
