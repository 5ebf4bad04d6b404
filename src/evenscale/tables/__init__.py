"""Arrays and data frames behind one interface, in and out."""
