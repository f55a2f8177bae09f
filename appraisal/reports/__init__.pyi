from .appraisal_report import mass_appraisal_report as mass_appraisal_report
from .blocks import (
    Block as Block,
    Paragraph as Paragraph,
    Report as Report,
    ReportTable as ReportTable,
    Row as Row,
)
from .class_blocks import ClassRecord as ClassRecord, class_ratio_table as class_ratio_table
from .class_reports import (
    ClassChapter as ClassChapter,
    appraisal_report_by_class as appraisal_report_by_class,
    ratio_report_by_class as ratio_report_by_class,
)
from .front_matter import (
    FrontMatter as FrontMatter,
    SourceFile as SourceFile,
    notes_on_file as notes_on_file,
)
from .html import write_report_html as write_report_html
from .model_blocks import ModelRecord as ModelRecord, RunRecord as RunRecord
from .ratio_blocks import study_findings as study_findings
from .roll_blocks import (
    AmendmentRecord as AmendmentRecord,
    RollRecord as RollRecord,
    count_overrides as count_overrides,
)
from .statements import (
    ALL_STATEMENTS as ALL_STATEMENTS,
    MAX_STATEMENT_LENGTH as MAX_STATEMENT_LENGTH,
    STUDY_STATEMENTS as STUDY_STATEMENTS,
    ReportStatements as ReportStatements,
)
from .study_content import StudyContent as StudyContent, sales_table as sales_table
from .study_output import study_json as study_json, study_tables as study_tables
from .study_report import StudySections as StudySections, ratio_study_report as ratio_study_report
from .workbook import write_report_workbook as write_report_workbook
