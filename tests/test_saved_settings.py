"""A saved `config.yaml` knows which of its settings the user named."""

import pytest
import yaml

from usm.config.loading import for_third_language, load_config, read_yaml, to_yaml
from usm.errors import SettingsError

EPOCHS = load_config().training.epochs


def saved(*arguments):
    return yaml.safe_load(to_yaml(load_config(*arguments)))


def test_a_given_value_outlasts_another_preset_even_if_the_first_preset_had_it_too():
    assert load_config(saved(), ["preset=paper"]).training.epochs != EPOCHS
    again = saved(saved({"training.epochs": EPOCHS}), ["seed=1"])
    assert again["given"] == ["seed", "training.epochs"]
    assert load_config(again, ["preset=paper"]).training.epochs == EPOCHS
    assert for_third_language(load_config(again)).training.epochs == EPOCHS


@pytest.mark.parametrize("lists_given", [True, False])
def test_an_edited_value_outlasts_another_preset(lists_given):
    settings = saved()
    settings["training"]["epochs"] = 3
    if not lists_given:  # as an earlier release saved it
        del settings["given"]
    expected = load_config({"preset": "paper", "training.epochs": 3})
    assert load_config(settings, ["preset=paper"]) == expected


def test_the_list_is_no_setting(tmp_path):
    (tmp_path / "config.yaml").write_text(to_yaml(load_config({"seed": 1})))
    assert "given" not in read_yaml(tmp_path / "config.yaml")
    with pytest.raises(SettingsError, match="must be a list of keys"):
        load_config(None, ["given=3"])
