"""The form for the appraiser's statements in a project's reports."""

from typing import Any

from django import forms

from appraisal.reports import MAX_STATEMENT_LENGTH


class StatementsForm(forms.Form):
    """A text box for each statement, which is saved when the user leaves it."""

    def __init__(
        self, prompts: dict[str, tuple[str, str]], texts: dict[str, str], data: Any
    ) -> None:
        if data:  # if the form is shown again, its untouched boxes must have the current text
            data = data.copy()
            for key in prompts:
                if key in data and data[key] == data.get(f"initial-{key}"):
                    data[key] = data[f"initial-{key}"] = texts.get(key, "")
        super().__init__(data, initial=texts)
        for key, (title, prompt) in prompts.items():
            attrs = {"rows": 2, "hx-post": "", "hx-params": f"{key},as_of", "hx-swap": "none"}
            self.fields[key] = forms.CharField(
                label=title,
                help_text=prompt,
                required=False,
                max_length=MAX_STATEMENT_LENGTH,
                show_hidden_initial=True,
                widget=forms.Textarea(attrs),
            )

    def edited_texts(self) -> dict[str, str]:
        """Return only what this user changed, so that a colleague's other statements are kept."""
        return {
            key: text.replace("\r\n", "\n")
            for key, text in self.cleaned_data.items()
            if key in self.data and (key in self.changed_data or f"initial-{key}" not in self.data)
        }
