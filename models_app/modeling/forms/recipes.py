from models_app.modeling.forms.term_choices import number_text  # BRIDGE

__all__ = ["number_text"]  # BRIDGE
