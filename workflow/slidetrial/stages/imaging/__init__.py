"""The jobs that open slides or run networks. A study of tables alone imports none of them."""
