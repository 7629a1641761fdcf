"""Asking the doctor about one finding id."""


def found(commands, finding_id):
    findings = commands.data("doctor", "--only", finding_id)["findings"]
    assert {each["id"] for each in findings} <= {finding_id}, findings
    return findings
