"""Start Value everything, and run its steps. Each leaves alone what a person has decided."""

from contextlib import closing
from dataclasses import replace
from functools import partial

from django.db import transaction
from django.urls import reverse

from appraisal.automatic import (
    AutomaticDecision,
    ClassChoice,
    DecisionTopic,
    DescribedFile,
    Jurisdiction,
    choice_decisions,
    choose_approaches,
    choose_classes,
    class_decisions,
    latest_sale_date,
    rules_decision,
    screen_decisions,
    valuation_date_decision,
)
from appraisal.dictionary import label_sentence
from appraisal.errors import AppraisalError
from appraisal.progress import Progress, stage_progress
from appraisal.roll import RollRules
from appraisal.sales import SampleDefinition
from appraisal.serialization import to_data
from models_app.automatic.models import AutomaticValuation
from models_app.automatic.services.class_steps import (
    RunFitter,
    decide_shared_screens,
    earlier_screens,
    is_settled,
    save_choice,
)
from models_app.automatic.services.files import (
    confirm_suggestions,
    described,
    file_to_use,
    join_if_needed,
    note_unused_files,
)
from models_app.classes.services import describe_approach, save_classes
from models_app.core.models.project import Project, lock_project
from models_app.core.models.property_class import PropertyClass, project_classes
from models_app.core.models.user import User
from models_app.datasets.models.dataset import Dataset
from models_app.jobs.fan_out import FanOut
from models_app.jobs.models.job import Job
from models_app.jobs.services import submit_job
from models_app.modeling.models import class_runs
from models_app.rolls.models.roll import Roll, finished_rolls
from models_app.rolls.services.carry_over import carry_over_amendments
from models_app.rolls.services.class_plans import plan_from_classes
from models_app.rolls.services.plans import current_rules, default_rules, new_roll
from models_app.rolls.tasks import value_roll

NO_SALES = (
    "Upload the sales first. If your file of parcels has each one's last sale, upload it as the "
    "sales."
)


@transaction.atomic
def start_valuation(project: Project, user: User) -> AutomaticValuation:
    """Queue Value everything, unless it is under way already."""
    lock_project(project.pk)
    earlier = AutomaticValuation.objects.filter(project=project)
    if active := earlier.filter(job__status__in=Job.ACTIVE).first():
        return active
    if project.jobs.filter(kind=Job.Kind.IMPORT, status__in=Job.ACTIVE).exists():
        raise AppraisalError("A file is still being read. Try again when it is done.")
    if file_to_use(project.pk, Dataset.Kind.SALES) is None:
        raise AppraisalError(NO_SALES)
    valuation = AutomaticValuation(project=project, author=user)
    if last := earlier.first():
        valuation.class_settings = last.class_settings
        valuation.decisions_data = [to_data(item) for item in last.decisions if item.is_lasting]
    valuation.job = submit_job(project, Job.Kind.AUTOMATIC)
    valuation.save()
    return valuation


class ValuationRunner:
    """Confirms and joins the files, makes the classes and their models, and values a roll."""

    def __init__(self, valuation: AutomaticValuation, progress: Progress, fan_out: FanOut) -> None:
        self.valuation = valuation
        self.project = valuation.project
        self.progress = progress
        self.fan_out = fan_out

    def run(self) -> AutomaticValuation:
        valuation = self.valuation
        valuation.decisions_data = [
            to_data(item) for item in valuation.decisions if item.is_lasting
        ]
        sales, parcels = self._prepare_files()
        latest = finished_rolls(self.project.pk).last()
        rules = current_rules(latest.plan.rules) if latest else default_rules(self.project, parcels)
        with sales.table() as sales_table, parcels.table() as parcels_table:
            of_sales = described(sales, sales_table)
            of_parcels = of_sales if parcels == sales else described(parcels, parcels_table)
            jurisdiction = self._divide(sales, of_sales, of_parcels)
            self._choose_approaches(sales, jurisdiction, rules)
        self._value(parcels, jurisdiction, rules, latest)
        return valuation

    def _prepare_files(self) -> tuple[Dataset, Dataset]:
        self.progress(0, "Confirming the columns")
        sales = file_to_use(self.project.pk, Dataset.Kind.SALES)
        parcels = file_to_use(self.project.pk, Dataset.Kind.PARCELS)
        if sales is None:
            raise AppraisalError(NO_SALES)
        confirm_suggestions(self.valuation, sales)
        if parcels:
            confirm_suggestions(self.valuation, parcels)
            progress = stage_progress(self.progress, 0, 0.1)
            sales = join_if_needed(self.valuation, sales, parcels, progress)
        note_unused_files(self.valuation, [sales, parcels or sales])
        return sales, parcels or sales

    def _divide(
        self, sales: Dataset, of_sales: DescribedFile, of_parcels: DescribedFile
    ) -> Jurisdiction:
        """Make the classes if nobody has, and the rules that they share."""
        self.progress(0.1, "Screening the sales")
        project, valuation = self.project, self.valuation
        classes = project_classes(project)
        definitions = tuple(each.definition for each in classes)
        if classes[0].definition_data is None:
            definitions = choose_classes(of_parcels, of_sales)
        if Jurisdiction(of_sales, of_parcels, None, definitions).sales_lack_class:
            raise AppraisalError(
                f"The classes go by codes that {sales} does not have. Join it to the parcels, or "
                "say which of its columns holds the property class."
            )
        classes = save_classes(project, definitions, valuation.author)
        shared = decide_shared_screens(valuation, sales, of_sales.table, project.valuation_date)
        shared = self._with_valuation_date(shared, of_sales, classes)
        earlier = earlier_screens(valuation, classes)
        jurisdiction = Jurisdiction(of_sales, of_parcels, shared, definitions, earlier)
        if jurisdiction.transfers:
            decisions = screen_decisions(jurisdiction.transfers, shared, shared.screens)
            self._record(decisions, classes[0].url("screening"), of_sales)
        self._record(class_decisions(jurisdiction), self._url("classes"), of_parcels)
        return jurisdiction

    def _with_valuation_date(
        self, shared: SampleDefinition, sales: DescribedFile, classes: list[PropertyClass]
    ) -> SampleDefinition:
        """Take the project's date, that of a model that stays, or else the latest sale's."""
        date = self.project.valuation_date or latest_sale_date(sales.table, shared)
        decision = valuation_date_decision(date, self.project.valuation_date is not None)
        for each in classes:
            run = each.run or class_runs(each).last()
            stays = run and not each.stated and is_settled(self.valuation, each)
            if run and stays and run.model.valuation_date and not self.project.valuation_date:
                date = run.model.valuation_date
                decision = valuation_date_decision(date, is_stated=False)
                decision = replace(decision, reason=f"That of {run.full_title}.")
        self.valuation.add_decisions([decision], self._url("edit_project"))
        return replace(shared, valuation_date=date)

    def _choose_approaches(
        self, sales: Dataset, jurisdiction: Jurisdiction, rules: RollRules
    ) -> None:
        valuation, classes = self.valuation, project_classes(self.project)
        settled = {each.name for each in classes if is_settled(valuation, each)}
        is_pooled = any(definition.pooled_with for definition in jurisdiction.classes)
        may_pool = not (settled or is_pooled or valuation.class_settings)
        progress = stage_progress(self.progress, 0.15, 0.75)
        with closing(RunFitter(sales, lambda *_: self.progress(0, ""), self.fan_out)) as fitter:
            choices = choose_approaches(jurisdiction, fitter, progress, may_pool, settled)
            self.progress(0, "")  # raises if the job is no longer this worker's
            with transaction.atomic():
                lock_project(self.project.pk)
                self._check_unchanged(jurisdiction, settled)
                if may_pool:
                    definitions = [choice.definition for choice in choices]
                    classes = save_classes(self.project, definitions, valuation.author)
                pairs = list(zip(classes, choices, strict=True))
                for each, choice in sorted(pairs, key=lambda pair: pair[0].definition.pooled_with):
                    if each.name not in settled:
                        run = fitter.run_of(choice.model.calibration)
                        save_choice(valuation, each, choice, run, rules)
        self._record_choices(jurisdiction, choices, settled)

    def _check_unchanged(self, jurisdiction: Jurisdiction, settled: set[str]) -> None:
        classes = project_classes(self.project)
        is_same = tuple(each.definition for each in classes) == jurisdiction.classes
        if not is_same or settled != {c.name for c in classes if is_settled(self.valuation, c)}:
            raise AppraisalError(
                "Someone changed a class while the models were running. Try again."
            )

    def _record_choices(
        self, jurisdiction: Jurisdiction, choices: list[ClassChoice], settled: set[str]
    ) -> None:
        classes = {each.name: each for each in project_classes(self.project)}
        for decision in choice_decisions(jurisdiction, choices):
            each = classes[decision.property_class]
            if each.name in settled:
                if decision.topic is not DecisionTopic.APPROACH:
                    continue
                default = "its latest usable model, or else its prior values"
                summary = f"Left as it was: {describe_approach(each) or default}"
                reason = "Someone has modeled it or chosen its approach."
                decision = AutomaticDecision(decision.topic, summary, reason, each.name)
            self._record([decision], self._page_for(decision.topic, each), jurisdiction.sales)

    def _record(self, decisions: list[AutomaticDecision], url: str, file: DescribedFile) -> None:
        """Save decisions, with the file's labels in place of its columns' names."""
        label = partial(label_sentence, dictionary=file.dictionary)
        labeled = [replace(d, summary=label(d.summary), reason=label(d.reason)) for d in decisions]
        self.valuation.add_decisions(labeled, url)

    def _page_for(self, topic: DecisionTopic, property_class: PropertyClass) -> str:
        routes = {
            DecisionTopic.CLASSES: "classes",
            DecisionTopic.SCREENING: "screening",
            DecisionTopic.MODEL: "models",
            DecisionTopic.APPROACH: "approach",
        }
        return property_class.url(routes[topic])

    def _url(self, route: str) -> str:
        return reverse(route, args=[self.project.pk])

    def _value(
        self, parcels: Dataset, jurisdiction: Jurisdiction, rules: RollRules, latest: Roll | None
    ) -> None:
        """Value a roll with the latest one's amendments, unless it would be the same."""
        valuation = self.valuation
        plan = plan_from_classes(self.project, parcels, rules)
        if jurisdiction.shared and plan.valuation_date is None:  # no model gives it one
            plan = replace(plan, valuation_date=jurisdiction.shared.valuation_date)
        decision = rules_decision(plan.rules)
        if latest:
            decision = replace(decision, reason=f"These are the rules of {latest}.")
        self._record([decision], self._url("values"), jurisdiction.parcels)
        if latest and latest.dataset == parcels and latest.plan == plan:
            valuation.roll = latest
            return
        roll = new_roll(self.project, parcels, plan, latest)
        roll.author = valuation.author
        amendments = carry_over_amendments(latest, roll) if latest else []
        progress = stage_progress(self.progress, 0.75, 1)
        value_roll(roll, amendments, progress, self.fan_out)
        self.progress(0, "")
        with transaction.atomic():
            roll.complete()
            valuation.roll = roll
            valuation.save(update_fields=["roll"])
