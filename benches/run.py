"""Prints the rows of the tables in docs/performance.md: python benches/run.py [CASE…] [--seed N] [--scale X]"""

import argparse
import os
import warnings

# Without these, scikit-learn's idle threads spin, which slows both it and logitd.
os.environ |= {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}


def main() -> None:
    import callers
    import curves
    import decisions
    import evidence
    import files
    import fitting
    import modelling
    import releases
    import scale
    import scoring
    import service

    every = [
        fitting.fits,
        scoring.records,
        scoring.mlserver,
        fitting.hard_fits,
        scoring.other_records,
        files.file_scoring,
        files.formats,
    ]
    every += [service.footprint, service.latency, service.large, service.shared_state, service.commands]
    every += [curves.curves, curves.scorecards]
    every += [evidence.groups, evidence.time_to_default]
    every += [modelling.steps, modelling.richer_records]
    every += [scale.parts, scale.mllib]
    every += [decisions.logged_scoring, decisions.kept_decisions, decisions.erasures]
    every += [callers.folder, callers.python_package]
    every += [releases.shadows, releases.scopes, releases.promotions]
    cases = {case.__name__: case for case in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases), help=", ".join(cases))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the large tables' rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.cases:
        print(f"\n{name}")
        cases[name](options.seed, options.scale)


if __name__ == "__main__":
    main()
