import numpy as np
import pytest

from d4l_ros.offline.track.series import SETTLING, SURPRISE, predictions

ROWS = np.arange(600)


def tracked(values):
    predicted, surprise = np.transpose(list(predictions(values)), (1, 0, 2))
    return predicted, np.where(np.cumsum(np.isfinite(surprise), axis=0) > SETTLING, surprise, 0)


def test_forecasts_stay_near_the_values_whatever_is_missing():
    rng = np.random.default_rng(0)
    patterns = [ROWS % period < run for period in range(2, 24) for run in range(1, min(period, 5))]
    patterns += [rng.random(len(ROWS)) < share for share in np.linspace(0.05, 0.95, 20)]
    values = np.where(np.transpose(patterns), rng.normal(0.6, 0.01, (len(ROWS), len(patterns))), np.nan)
    predicted, surprise = tracked(values)
    assert np.nanmax(np.abs(predicted - 0.6)) < 0.1
    assert np.sum(np.abs(surprise) > SURPRISE) <= 3


@pytest.mark.parametrize('period', [3, 10])
def test_a_column_with_empty_rows_is_forecast_as_it_is_without_them(period):
    dense = np.sin(np.arange(60) / 9)[:, None] + np.random.default_rng(0).normal(0, 0.01, (60, 1))
    sparse = np.full((60 * period, 1), np.nan)
    sparse[::period] = dense
    np.testing.assert_allclose(tracked(sparse)[0][::period], tracked(dense)[0])


def test_a_gap_in_a_trend_is_no_anomaly_but_a_spike_is():
    values = (ROWS + np.random.default_rng(0).normal(0, 0.02, len(ROWS)))[:, None]
    values[200] = values[300:340] = np.nan
    values[500] += 3
    assert np.flatnonzero(np.abs(tracked(values)[1]) > SURPRISE)[0] == 500
