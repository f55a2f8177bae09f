"""The data dictionary: what each column of a file means. Nothing else guesses from a name.

`suggest_dictionary` makes one from a table. It reads each name as words (`words`), lists the
meanings that those suggest (`names`), and keeps the first that the cells bear out (`contents`,
`drafts`). Then it compares the columns (`settling`), to give each role to one (`role_choice`) and
to find those that come from the price (`leaks`). Last come the id (`parcel_id`), and each number's
unit and range (`quantities`).

`apply_dictionary` reads a table as the dictionary says: codes become text, quantities become
numbers, and unknown values become blank. A sample's table is always read that way, so a column's
kind says whether it is a code. For anything else, ask the dictionary: `dictionary.find(meaning)`
gives a role's column, `dictionary[name].meaning` a column's meaning, and `dictionary.label(name)`
what to call it.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
