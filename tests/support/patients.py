"""Generated patients."""

from hypothesis import strategies as st

from heartfuse.models.schema import embedded_schema

SCHEMA = embedded_schema()


def values_of(field):
    if field.kind == "boolean":
        return st.booleans()
    if field.kind == "category":
        return st.sampled_from([level.name for level in field.levels])
    if field.kind == "list":
        names = [level.name for level in field.levels]
        return st.sets(st.sampled_from(names), max_size=3).map(lambda chosen: sorted(chosen, key=names.index))
    return st.integers(int(field.low * 10), int(field.high * 10)).map(lambda tenths: tenths / 10)


def patients_of(schema):
    return st.fixed_dictionaries(
        {field.name: values_of(field) for field in schema.fields if field.required},
        optional={field.name: values_of(field) for field in schema.fields if not field.required},
    )


patients = patients_of(SCHEMA)
populations = st.sampled_from([{}, {"setting": "angiography"}, {"prevalence": 0.1}])
