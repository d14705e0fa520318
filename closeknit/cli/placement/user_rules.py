"""The rules that `--rule` names."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from closeknit.adapters.core.user_code import blamed, load_named
from closeknit.cli.flags import refusal
from closeknit.models.user_rules import UserRule


def load_rules(names: Iterable[str] | None) -> list[UserRule]:
    """What their functions raise becomes an `InputError` at the user's line."""
    rules: list[UserRule] = []
    for name in names or ():
        if not isinstance(rule := load_named(name, ("--rule",), "rule", UserRule), UserRule):
            raise refusal(f"{name} must be a closeknit.DomainCap or a closeknit.GangRule", "--rule")
        guarded = {
            field: partial(_call, rule.name, one) for field, one in vars(rule).items() if callable(one)
        }
        rules.append(replace(rule, **guarded))  # type: ignore[arg-type]
    return rules


def _call(rule: str, function: Callable[..., object], *arguments: object) -> object:
    try:
        return function(*arguments)
    except Exception as error:
        raise blamed(error, f"the rule {rule} failed") from None
