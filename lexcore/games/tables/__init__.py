"""Tables in and out: worlds in their own units, and lexicons and logs as DataFrames."""
