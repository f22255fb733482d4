import itertools
import json
import shutil

import numpy as np
import pytest

from d4l_ros.cli.main import main
from d4l_ros.experiments.tracking import compressed_sensing, poisson, senate
from d4l_ros.experiments.tracking.roll_calls import read_congresses


def experiment(name, out, *options):
    assert main(['experiment', name, '--out', str(out), *map(str, options)]) == 0
    assert all(path.read_bytes().startswith(b'\x89PNG') for path in out.glob('*.png')) and any(out.glob('*.png'))
    return json.loads((out / 'results.json').read_text())


def copied(paths, folder):
    folder.mkdir(parents=True)
    for path in paths:
        shutil.copy(path, folder)
    return folder


def test_compressed_sensing_recovers_the_scene_and_finds_the_new_motion(tmp_path):
    results = experiment('compressed-sensing', tmp_path)
    assert results['dfs']['relative_error'] < 0.15 < 0.9 < results['comd']['relative_error']
    assert results['dfs']['motion_after_change'] == compressed_sensing.AFTER != results['dfs']['motion_before_change']
    assert results['dfs_pooled']['rounds_until_error_below_0.2'] < results['dfs']['rounds_until_error_below_0.2'] < 150


def test_the_random_projections_have_orthonormal_rows():
    rng = np.random.default_rng(0)
    matrix, values = compressed_sensing.random_projections(rng), rng.normal(size=500)
    np.testing.assert_allclose(matrix @ (matrix.T @ values), values, atol=1e-4)


def test_photon_counts_are_separated_only_with_dynamics(tmp_path, monkeypatch):
    monkeypatch.setattr(poisson, 'N_ROUNDS', 300)
    results = experiment('poisson', tmp_path)
    errors = results['relative_error']
    assert results['found_motion'] == results['true_motion']
    assert max(errors['background'], errors['foreground']) < 0.3 < 0.9 < errors['foreground_without_dynamics']


def test_the_suns_loss_keeps_its_shape_with_pixels_missing(data, tmp_path):
    folder = copied(sorted(data.glob('solar-aia/*.fits'))[:7], tmp_path / 'sun')
    results = experiment('solar', tmp_path / 'out', '--data', folder)
    assert list(results['missing_percent']) == ['0', '25', '50', '75']
    for numbers in results['missing_percent'].values():
        assert numbers['correlation_with_full_data'] > 0.9
        assert numbers['local_peak_image_with_flash'] == results['flash_image']


def test_dfs_is_no_worse_than_comd_on_a_congress(data, tmp_path):
    copied(data.glob('senate-votes/S114_*'), tmp_path / 'senate-votes')
    results = experiment('senate', tmp_path / 'out', '--data', tmp_path)
    assert results['roll_calls'] == 502
    assert results['mean_loss']['dfs'] <= results['mean_loss']['comd'] < 0.5 * 100 * np.log(2)
    assert results['party_division_by_year']['2015'] > 0.3


def test_ties_move_as_the_formula_says():
    theta = np.random.default_rng(0).uniform(-0.5, 0.5, (7, 7))
    theta += theta.T
    expected = theta.copy()
    for a, b in itertools.permutations(range(7), 2):
        bond = max((theta[a, c] * theta[b, c] for c in range(7) if c not in (a, b)), key=abs)
        if abs(bond) > abs(theta[a, b]):
            expected[a, b] = 0.7 * theta[a, b] + 0.3 * bond
    assert np.count_nonzero(expected != theta) > 6
    np.testing.assert_allclose(senate.befriend(0.3, theta, np.array([], int)), expected)


def test_senators_keep_their_seats_and_newcomers_take_the_vacant_one(tmp_path):
    def write(number, votes):
        members = [f'{number},Senate,{who},"X, {who}",VT,100' for who in votes] + [f'{number},President,9,P,USA,100']
        casts = [f'{roll},{who}.0,{cast}' for who in votes for roll, cast in enumerate(votes[who], 1)] + ['1,9,1']
        heading = 'congress,chamber,icpsr,bioname,state_abbrev,party_code'
        (tmp_path / f'S{number}_members.csv').write_text('\n'.join([heading, *members]))
        (tmp_path / f'S{number}_votes.csv').write_text('\n'.join(['rollnumber,icpsr,cast_code', *casts]))

    write(99, {5: '111', 6: '669'})
    write(100, {1: '0066', 5: '1119', 6: '6900'})
    first, second = read_congresses(sorted(tmp_path.glob('*_votes.csv')))
    assert first.votes.tolist() == [[1, -1], [1, -1], [1, 0]]
    assert second.holders.tolist() == [[5, 6], [5, 6], [5, 1], [5, 1]]
    assert second.votes.tolist() == [[1, -1], [1, 0], [1, -1], [0, -1]]


@pytest.mark.parametrize(
    ('name', 'file', 'words'),
    [
        ('senate', None, 'senate-votes data set'),
        ('senate', 'S070_members.csv.gz S070_votes.csv.gz', 'download both again'),
        ('solar', 'sun.fits', 'not a FITS image'),
        ('poisson', 'road.avi', 'damaged'),
    ],
)
def test_missing_or_damaged_data_is_one_sentence(tmp_path, capsys, name, file, words):
    for part in (file or '').split():
        (tmp_path / part).write_text('nonsense')
    assert main(['experiment', name, '--out', str(tmp_path / 'out'), '--data', str(tmp_path)]) == 1
    assert words in capsys.readouterr().err
