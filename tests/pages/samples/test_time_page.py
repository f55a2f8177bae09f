from models_app.models import Decision


def test_the_other_methods_that_the_sales_allow_are_shown_as_a_check(office):
    office.add_dataset(prior_value="area")
    methods = office.get("time/").context["methods"]
    assert [name for name, *_ in methods] == ["Regression", "Ratio trend"]


def test_incomplete_factors_are_refused_and_stay_in_the_form(office):
    office.add_dataset()
    page = office.post("time/", {"method": "factors", "factors": "2023-01, 1.1", "adopt": ""})
    assert page.context["form"].non_field_errors()
    assert page.context["form"]["factors"].value() == "2023-01, 1.1"
    assert not Decision.objects.exists()


def test_a_new_time_adjustment_replaces_the_last(office):
    office.add_dataset()
    for rate in ("1", "2"):
        office.post("time/", {"method": "rate", "rate": rate, "adopt": ""})
    assert Decision.objects.get(undone=None).step.rate == 2
