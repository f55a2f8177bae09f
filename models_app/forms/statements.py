"""The appraiser's own words in a project's reports."""

from typing import Any

from django import forms

from appraisal.reports.statements import MAX_LETTERS, Statements


class StatementsForm(forms.Form):
    def __init__(self, parts: dict[str, tuple[str, str]], stored: Statements, data: Any) -> None:
        super().__init__(data, initial=stored.texts)
        for key, (title, prompt) in parts.items():
            self.fields[key] = forms.CharField(
                label=title,
                help_text=prompt,
                required=False,
                max_length=MAX_LETTERS,
                show_hidden_initial=True,
                widget=forms.Textarea(
                    {"rows": 2, "hx-post": "", "hx-params": key, "hx-swap": "none"}
                ),
            )

    def added_to(self, stored: Statements) -> Statements:
        """Only what this person changed, so that a colleague's work on another part stays."""
        given = {
            key: text
            for key, text in self.cleaned_data.items()
            if key in self.changed_data or (key in self.data and f"initial-{key}" not in self.data)
        }
        return Statements(stored.texts | given)
