"""Tables as blocks of rows, and the engines that schedule work on them."""
