"""The forms of the model builders."""
