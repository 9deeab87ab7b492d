"""Checks exported documents with the vendors' own packages, and calls no vendor.

usage: check.py KIND FILE...

It prints a line for each problem, which starts with the file's name.
"""

import json
import sys


def cloudflare_errors(kind, value):
    from pydantic import TypeAdapter, ValidationError

    try:
        TypeAdapter(kind).validate_python(value, strict=True, extra="forbid")
    except ValidationError as error:
        yield error


def cloudflare_rules(text):
    from cloudflare.types.rulesets import phase_update_params
    from octorules_wirefilter import parse_expression

    body = json.loads(text)
    yield from cloudflare_errors(phase_update_params.PhaseUpdateParams, body)
    # That check of the body does not look into its list.
    for rule in body["rules"]:
        yield from cloudflare_errors(phase_update_params.Rule, rule)
        for expression in rule["expression"], rule["ratelimit"].get("counting_expression"):
            if expression is not None and (error := parse_expression(expression).get("error")):
                yield error


def cloudflare_list(text):
    from cloudflare.types.rules.lists.item_update_params import BodyListsListItemIPComment

    yield from cloudflare_errors(list[BodyListsListItemIPComment], json.loads(text))


def botocore_errors(operation, request):
    from botocore.session import get_session
    from botocore.validate import ParamValidator

    shape = get_session().get_service_model("wafv2").operation_model(operation).input_shape
    report = ParamValidator().validate(request, shape)
    if report.has_errors():
        yield report.generate_report()


def as_request(value):
    """Spells a resource's properties as CloudFormation passes them to the API."""
    if "Arn" in value:
        return {"ARN": "arn:aws:wafv2:::ipset/" + value["Arn"]["Fn::GetAtt"][0]}
    return value


def aws_template(text):
    from cfnlint.api import lint

    yield from lint(text, regions=["us-east-1"])
    for name, resource in json.loads(text, object_hook=as_request)["Resources"].items():
        operation = "Create" + resource["Type"].removeprefix("AWS::WAFv2::")
        yield from botocore_errors(operation, {"Name": name} | resource["Properties"])


def aws_ip_set(text):
    uuid = "00000000-0000-0000-0000-000000000000"
    flags = {"Name": "bans", "Scope": "REGIONAL", "Id": uuid, "LockToken": uuid}
    yield from botocore_errors("UpdateIPSet", flags | json.loads(text))


check = {f.__name__: f for f in (cloudflare_rules, cloudflare_list, aws_template, aws_ip_set)}[sys.argv[1]]
for path in sys.argv[2:]:
    with open(path, encoding="utf-8") as file:
        for problem in check(file.read()):
            print(path, " ".join(str(problem).split())[:2000])
