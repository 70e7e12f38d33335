"""How hard the phantom is: per-pixel LDA on unseen patients, over disjoint cohorts.

Run from the checkout: python -m tests.benchmarks.phantom_difficulty [--site thyroid]
"""

import argparse

import numpy as np

from hsiscope.acquisition.devices import Site
from hsiscope.core.typehints import choices_of
from hsiscope_drivers.simulator.phantom import PHANTOM_VERSION
from tests.drivers.simulator.cohort import FEATURES, lda_auc, sample_patient, spectral_distances

TRAINING_PATIENTS = 20
SCORED_PATIENTS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", choices=choices_of(Site), default="oral")
    parser.add_argument("--cohorts", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=2000)
    options = parser.parse_args()

    size = TRAINING_PATIENTS + SCORED_PATIENTS
    seeds = range(options.first_seed, options.first_seed + options.cohorts * size)
    patients = [sample_patient(seed, options.site) for seed in seeds]
    cohorts = [patients[first : first + size] for first in range(0, len(patients), size)]

    print(f"Phantom {PHANTOM_VERSION}, {options.site}, seeds {seeds[0]}-{seeds[-1]}")
    print("AUC: mean (range) over cohorts\n")
    print("| Input | Pooled | Mean of patients | Margin pieces | Worst patient |")
    print("|---|---|---|---|---|")
    for name in FEATURES:
        aucs = np.array(
            [lda_auc(each[:TRAINING_PATIENTS], each[TRAINING_PATIENTS:], name) for each in cohorts]
        )
        cells = (f"{auc.mean():.2f} ({auc.min():.2f}-{auc.max():.2f})" for auc in aucs.T)
        print(f"| {name} | {' | '.join(cells)} |")
    between, tumor = spectral_distances(patients)
    print(f"\nRMS difference in log spectrum: patients {between:.3f}, tumor to normal {tumor:.3f}")


if __name__ == "__main__":
    main()
