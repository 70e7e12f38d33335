"""Setting hsiscope up from a checkout, and building the self-contained application."""
