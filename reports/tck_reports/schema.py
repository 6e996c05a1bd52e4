"""The report's JSON Schema. `python -m tck_reports.schema` prints it."""

import json

from pydantic.json_schema import GenerateJsonSchema

from tck_reports.model import Report


def report_schema() -> str:
    schema = {"$schema": GenerateJsonSchema.schema_dialect, **Report.model_json_schema()}
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    print(report_schema(), end="")
