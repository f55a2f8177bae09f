"""Every address."""

from django.contrib.auth import views as auth
from django.urls import include, path

from models_app.api.routes import api
from models_app.views import (
    accounts,
    builder,
    comparison,
    datasets,
    explore,
    jobs,
    lesson,
    projects,
    ratios,
    rolls,
    runs,
)

_PROJECT = [
    path("", datasets.data, name="data"),
    path("settings/", projects.edit, name="edit_project"),
    path("archive/", projects.archive, name="archive_project"),
    path("data/<int:dataset_id>/", datasets.detail, name="dataset"),
    path("data/<int:dataset_id>/codes/", datasets.validity_codes, name="validity_codes"),
    path("data/<int:dataset_id>/reread/", datasets.reread, name="reread"),
    path("data/<int:dataset_id>/original/", datasets.original, name="original"),
    path("data/<int:dataset_id>/remove/", datasets.remove, name="remove_dataset"),
    path("explore/", explore.explore, name="explore"),
    path("models/", comparison.compare, name="models"),
    path("models/new/", builder.build, name="build"),
    path("models/new/term/", builder.term, name="term"),
    path("models/new/sales/", builder.sales_in_use, name="sales_in_use"),
    path("runs/<int:run_id>/", runs.detail, name="run"),
    path("runs/<int:run_id>/discard/", runs.discard, name="discard_run"),
    path("runs/<int:run_id>/specification.toml", runs.specification, name="run_specification"),
    path("runs/<int:run_id>/model.json", runs.model_file, name="run_model"),
    path("runs/<int:run_id>/sales.csv", runs.sales, name="run_sales"),
    path("lesson/", lesson.lesson, name="lesson"),
    path("ratios/", ratios.ratios, name="ratios"),
    path("values/", rolls.values, name="values"),
    path("values/<int:roll_id>/", rolls.detail, name="roll"),
    path("values/<int:roll_id>/rows/<int:row>/", rolls.parcel, name="parcel"),
    path("export/", rolls.export, name="export"),
    path("export/<int:roll_id>/<str:layout>.csv", rolls.download, name="download"),
    path("jobs/<int:job_id>/", jobs.progress, name="job"),
    path("jobs/<int:job_id>/cancel/", jobs.cancel, name="cancel"),
    path("jobs/<int:job_id>/retry/", jobs.retry, name="retry"),
]

urlpatterns = [
    path("", projects.home, name="home"),
    path("sign-in/", accounts.SignIn.as_view(), name="sign_in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign_out"),
    path("password/", accounts.ChangePassword.as_view(), name="password"),
    path("setup/<str:token>/", accounts.setup, name="setup"),
    path("projects/new/", projects.create, name="new_project"),
    path("projects/sample/", lesson.create_sample, name="new_sample"),
    path("projects/<int:project_id>/", include(_PROJECT)),
    path("api/", api.urls),
]
