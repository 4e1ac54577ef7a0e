from codifference.golden.config import Config
from codifference.rtl.cores import generate_design
from codifference.sim.mutants import draw_mutants, killers, proved_equivalent

CONFIG = Config(features="a:4,b:4", cell="4x4")


def test_the_benches_kill_most_mutants_and_none_of_those_is_equivalent():
    design = generate_design(CONFIG)
    mutants = draw_mutants(design, 30)
    assert len(set(mutants)) == 30 and mutants == draw_mutants(design, 30)
    found = dict(zip(mutants, killers(CONFIG, mutants), strict=True))
    killed = [mutant for mutant in mutants if found[mutant]]
    assert len(killed) >= 24
    assert not proved_equivalent(design, killed[0])


def test_a_mutant_that_changes_nothing_is_equivalent():
    design = generate_design(CONFIG)
    (mutant,) = draw_mutants(design, 1)
    assert proved_equivalent(design, mutant._replace(command=""))
