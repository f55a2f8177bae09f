"""URLs for uploaded files."""

from django.urls import path

from models_app.datasets.views import combine, datasets, reading

project_patterns = [
    path("", datasets.index, name="data"),
    path("data/append/", combine.append, name="append"),
    path("data/join/", combine.join, name="join"),
    path("data/<int:dataset_id>/", datasets.detail, name="dataset"),
    path("data/<int:dataset_id>/rename/", combine.rename, name="rename_dataset"),
    path("data/<int:dataset_id>/rebuild/", combine.rebuild, name="rebuild"),
    path("data/<int:dataset_id>/settings.toml", reading.download_settings, name="read_settings"),
    path("data/<int:dataset_id>/draft/", datasets.dictionary_draft, name="dictionary_draft"),
    path(
        "data/<int:dataset_id>/dictionary.toml",
        datasets.download_dictionary,
        name="dictionary_file",
    ),
    path("data/<int:dataset_id>/reading/", reading.import_settings, name="reading"),
    path("data/<int:dataset_id>/original/", datasets.download, name="original"),
    path("data/<int:dataset_id>/remove/", datasets.remove, name="remove_dataset"),
]
