"""Reading users' tables. Cells are kept as written and interpreted when a job names them."""
