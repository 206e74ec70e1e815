"""What follows from state-space matrices: the frequency response, and the forms that other libraries take."""

from typing import TYPE_CHECKING

import numpy as np

from polhode.aliases import FilePath, Vector
from polhode.arguments import Arguments
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    import control
    from matplotlib.figure import Figure
    from scipy import signal

_AT_A_POLE = 1e-13  # Of the frequency: rounding.
_NOISE = 1e-9  # Of an output's response to an input, or of a millionth of any output's.
_POINTS = 600  # Of a plot, with more around each resonance.
_AROUND_A_PEAK = np.linspace(-4, 4, 32)  # In its half widths.
_NARROWEST_PEAK = 1e-3  # Of its frequency, as drawn.


class Response:
    """The part of a `StateSpace` that needs only its numbers and names."""

    A: Array
    B: Array
    C: Array
    D: Array
    state_names: list[str]
    input_names: list[str]
    output_names: list[str]
    _by_rate: Array | None
    _by_acceleration: Array | None

    @property
    def eigenvalues(self) -> Array:
        raise NotImplementedError

    def frequency_response(self, hertz: float | Vector) -> Array:
        """The complex amplitude of each output for a unit of each input, of shape (frequencies, outputs, inputs).

        For the input cos(2π f t), an output is |H| cos(2π f t + angle(H)). One frequency, in Hz, gives one matrix.
        """
        from scipy.linalg import matrix_balance, schur, solve_triangular

        given = Arguments("frequency_response")
        f = np.asarray(value_of(given.array("hertz", hertz, "frequencies in Hz")))
        if not self.input_names:
            given.refuse("there are no inputs. Give linearize some, as in inputs=[joint].")
        s, poles = 2j * np.pi * f.reshape(-1, 1, 1), self.eigenvalues
        for at in np.flatnonzero((np.abs(s[:, 0] - poles) <= _AT_A_POLE * np.abs(poles)).any(axis=1)):
            given.refuse(
                f"{f.flat[at]:g} Hz is a natural frequency with no damping, so the response has no bound. Leave it out."
            )
        found = self.D + 0.0 * s
        if self._by_rate is not None and self._by_acceleration is not None:
            found += s * self._by_rate + s * s * self._by_acceleration
        if len(self.A):
            A, (scale, _) = matrix_balance(self.A, permute=False, separate=True)
            (T, U), B, C = schur(A, output="complex"), self.B / scale[:, None], self.C * scale
            for k, own in enumerate(s.flat):
                triangle, x = own * np.eye(len(A)) - T, np.zeros(B.shape, complex)
                for _ in range(2):  # The second round gives a stiff model's slow modes their digits back.
                    x += U @ solve_triangular(
                        triangle, U.conj().T @ (B - own * x + A @ x), check_finite=False
                    )
                found[k] += C @ x
        return found.reshape(f.shape + self.D.shape)

    def bode(self, path: FilePath | None = None, hertz: Vector | None = None) -> "Figure":
        """Plot the size and the phase of each response, and return the figure: saved, or shown if there is no path.

        By default the frequencies reach a decade beyond the natural ones.
        """
        from polhode.view.spectra import bode

        given = Arguments("bode")
        f = (
            self._telling_frequencies()
            if hertz is None
            else value_of(given.array("hertz", hertz, "frequencies in Hz"))
        )
        if np.ndim(f) != 1 or len(f) < 2 or f.min() <= 0:
            given.refuse("its axis is logarithmic. Give hertz as two or more frequencies above zero.")
        f = np.sort(f)
        return bode(f, self.frequency_response(f), self.input_names, self.output_names, path)

    def _natural(self) -> Array:
        """The eigenvalues that are not zero, over 2π; or 1 if there are none."""
        poles = self.eigenvalues / (2 * np.pi)
        return poles[poles != 0] if poles.any() else np.array([-1.0 + 0j])

    def _telling_frequencies(self) -> Array:
        poles = self._natural()
        sizes = np.abs(poles)
        peaks = [
            x.imag + max(abs(x.real), _NARROWEST_PEAK * x.imag) * _AROUND_A_PEAK for x in poles if x.imag > 0
        ]
        f = np.concatenate([np.geomspace(sizes.min() / 10.1, sizes.max() * 10, _POINTS), *peaks])
        return f[f >= f[0]]

    def _refuse_improper(self, given: Arguments) -> None:
        if self._by_rate is None or self._by_acceleration is None or not self.D.size:
            return
        omega = 2 * np.pi * np.exp(np.log(np.abs(self._natural())).mean())
        beyond = omega * np.abs(self._by_rate) + omega**2 * np.abs(self._by_acceleration)
        size = np.abs(self.D) + np.abs(self.C) @ np.abs(self.B) / omega + beyond
        for output, motion in np.argwhere(beyond > _NOISE * (size + 1e-6 * size.max(axis=0))):
            given.refuse(
                f"the output {self.output_names[output]} follows the rate or the acceleration of the input "
                f"{self.input_names[motion]}, which A, B, C and D cannot say. Ask for a position, or use "
                "frequency_response."
            )

    def to_scipy(self) -> "signal.StateSpace":
        """It as a `scipy.signal.StateSpace`."""
        from scipy import signal

        self._refuse_improper(Arguments("to_scipy"))
        return signal.StateSpace(self.A, self.B, self.C, self.D)

    def to_control(self) -> "control.StateSpace":
        """It as python-control's `StateSpace`, with underscores for the dots in names. It needs the extra `control`."""
        given = Arguments("to_control")
        try:
            import control
        except ImportError:
            given.refuse("it needs python-control: pip install 'polhode[control]'")
        self._refuse_improper(given)
        names = {"states": self.state_names, "inputs": self.input_names, "outputs": self.output_names}
        return control.ss(
            self.A, self.B, self.C, self.D, **{kind: _labels(own) for kind, own in names.items()}
        )


def _labels(names: list[str]) -> list[str]:
    """Unnamed elements of one kind share a name, and python-control needs each once."""
    plain = [name.replace(".", "_") for name in names]
    return [name if plain.count(name) == 1 else f"{name}_{k}" for k, name in enumerate(plain)]
