"""Forms for a class's definition and its approach."""
