"""A scan's margins: measuring, what people record, and the report."""
