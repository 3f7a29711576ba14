"""Reading brain scans: a zip of a participants table and a file for each person."""
