"""Errors that may be correlated with their neighbours in time (Newey and West, 1987)."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from plm import limits
from plm.arrays import Floats
from plm.data.schema import Schema
from plm.errors import DataError
from plm.inference.covariances.base import Covariance, Scores
from plm.noise.residuals import Chunk, Tables
from plm.spec.spec import Spec


class NeweyWest(Covariance):
    """Rows with the same time are summed first, which on a panel is Driscoll and Kraay's."""

    name = "hac"
    allows_correlation = True

    def __init__(self, scores: Scores, spec: Spec, schema: Schema) -> None:
        super().__init__(scores, spec, schema)
        self.key, self.stated = spec.time.key if spec.time else None, spec.options.lags
        self.times, joint, squares, last = 0, 0.0, 0.0, 0.0
        for sums in self._by_time(lambda chunk: chunk.pearson[:, None]):
            now = sums[:, 0]
            joint, squares = (
                joint + float(last * now[0] + now[1:] @ now[:-1]),
                squares + float(now @ now),
            )
            self.times, last = self.times + len(now), now[-1]
        usual = usual_lags(self.times, joint / max(squares, 1e-300))
        self.lags = usual if self.stated is None else self.stated
        if max(self.lags, 1) >= self.times:
            raise DataError(
                "too_few_rows",
                f"`cov=hac` with `lags={self.lags}` needs more than the {self.times:,} different "
                "times there are.",
            )

    @property
    def df(self) -> float:
        """With L lags chosen from the data, Bartlett's window over T times has 3T/2(L + 1)."""
        most = min(self.times - (self.times < self.scores.n), self.scores.df_residual)
        return min(1.5 * self.times / (self.lags + 1), most) if self.stated is None else most

    @property
    def details(self) -> dict[str, int]:
        return {"lags": self.lags}

    def meat(self, tables: Tables, extra: Floats) -> Floats:
        """Bartlett's sum, times n/(n − K)."""
        sums = self._by_time(lambda chunk: chunk.scores(tables, extra))
        return bartlett(sums, self.lags) * (self.scores.n / self.scores.df_residual)

    def _by_time(self, each: Callable[[Chunk], Floats]) -> Iterator[Floats]:
        """Runs of times × r. A time's rows can span chunks, so a chunk's last time waits."""
        rows, waiting, when = self.scores.rows, None, None
        for part in rows.map(lambda part: part):
            for frame in part.chunks(rows.chunk_size):
                values = each(self.scores.residuals.on(frame))
                times = frame.values[self.key] if self.key else frame.places
                starts = np.flatnonzero(np.append(True, times[1:] != times[:-1]))
                sums = values if len(starts) == len(times) else np.add.reduceat(values, starts)
                if waiting is not None and when == times[0]:
                    sums[:1] += waiting
                elif waiting is not None:
                    yield waiting
                if len(sums) > 1:
                    yield sums[:-1]
                waiting, when = sums[-1:], times[-1]
        if waiting is not None:
            yield waiting


def bartlett(runs: Iterable[Floats], lags: int) -> Floats:
    """Σₜ Σᵤ (1 − |t − u|/(L + 1))₊ sₜsᵤ' = Σ mₜmₜ'/(L + 1), for moving sums m of L + 1 scores."""
    window = lags + 1
    total = recent = np.zeros((window, 0))

    def add(scores: Floats) -> None:
        nonlocal total, recent
        if not recent.size:
            total, recent = np.zeros((scores.shape[1],) * 2), np.zeros((window, scores.shape[1]))
        joined = np.concatenate([recent, scores])
        recent = joined[-window:].copy()
        running = joined.cumsum(axis=0, out=joined)
        moving = running[window:] - running[:-window]
        total += moving.T @ moving

    for scores in runs:
        add(scores)
    add(np.zeros_like(recent))
    return total / window


def usual_lags(times: int, rho: float) -> int:
    """The larger of 4(T/100)^(2/9) and Andrews' (1991) rule for AR(1) residuals."""
    rho = min(abs(rho), 0.97)
    andrews = 1.1447 * (times * 4 * rho**2 / (1 - rho**2) ** 2) ** (1 / 3)
    return int(min(max(4 * (times / 100) ** (2 / 9), andrews), times / 4, limits.LAGS))
