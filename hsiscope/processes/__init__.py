"""The instrument and analysis processes that work for the window. No Qt here."""
