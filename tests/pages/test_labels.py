"""Pages show columns by their labels."""

from django.template import Context, Template

from appraisal.dictionary import ColumnDefinition, DataDictionary


def test_the_filters_escape_a_label():
    column = ColumnDefinition(name="USE_CD", label="<b>", levels={"1": "<i>"})
    template = Template(
        '{{ "ln(USE_CD)"|label:d }} {{ "USE_CD is blank"|labeled:d }} '
        '{{ "USE_CD"|label_with_unit:d }} {% level_label "USE_CD" 1 d %}'
    )
    html = template.render(Context({"d": DataDictionary((column,))}))
    assert html == "ln(&lt;b&gt;) &lt;b&gt; is blank &lt;b&gt; 1 &lt;i&gt;"
