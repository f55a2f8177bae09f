"""The appraiser's own words in a project's reports."""

from typing import Any

from django import forms

from appraisal.reports.statements import MAX_LETTERS, Statements


class StatementsForm(forms.Form):
    def __init__(self, parts: dict[str, tuple[str, str]], stored: Statements, data: Any) -> None:
        if data:  # should the form be shown again, its untouched parts must not be stale
            data = data.copy()
            for key in parts:
                if key in data and data[key] == data.get(f"initial-{key}"):
                    data[key] = data[f"initial-{key}"] = stored.texts.get(key, "")
        super().__init__(data, initial=stored.texts)
        for key, (title, prompt) in parts.items():
            self.fields[key] = forms.CharField(
                label=title,
                help_text=prompt,
                required=False,
                max_length=MAX_LETTERS,
                show_hidden_initial=True,
                widget=forms.Textarea(
                    {"rows": 2, "hx-post": "", "hx-params": f"{key},as_of", "hx-swap": "none"}
                ),
            )

    def typed(self) -> dict[str, str]:
        """Only what this person changed, so that a colleague's work on another part stays."""
        return {
            key: text.replace("\r\n", "\n")
            for key, text in self.cleaned_data.items()
            if key in self.data and (key in self.changed_data or f"initial-{key}" not in self.data)
        }
