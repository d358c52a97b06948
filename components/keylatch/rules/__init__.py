"""`subnet_uses`, which programs import from here."""
