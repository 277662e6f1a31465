"""Formulates the semidefinite relaxation in cvxpy, once for each size. ``sdp`` fills in the numbers.

Every quantity is linear in the relaxed matrices, so one parameter matrix, ``readout``, carries the whole channel.
Its rows give in turn: the power; the linearised interference term; each device's argument of the logarithm; each
SINR and each harvest constraint; and aᴴRa, ȧᴴRȧ and both parts of ȧᴴRa at each angle.
"""

import cvxpy as cp

_MOST_MARGIN = 2
"""Any cap above 1 will do. Without one, a problem that has no constraints would be unbounded."""


class Programme:
    """Two problems over one positive semidefinite matrix a device, each the real 2n × 2n form of an n × n one.

    ``rate`` maximises a concave minorant of the sum rate. ``margin`` maximises a common factor on all floors.
    """

    def __init__(self, devices: int, size: int, angles: int) -> None:
        self.matrices = [cp.Variable((2 * size, 2 * size), PSD=True) for _ in range(devices)]
        rows = 2 + 3 * devices + 4 * angles
        self.readout = cp.Parameter((rows, devices * 4 * size**2))
        self.floors = cp.Parameter(2 * devices + angles)
        self.offsets = cp.Parameter(devices)
        values = self.readout @ cp.hstack([cp.vec(matrix, order="C") for matrix in self.matrices])
        power, penalty = values[0], values[1]
        wanted, linear = values[2 : 2 + devices], values[2 + devices : 2 + 3 * devices]
        echoes = values[2 + 3 * devices :]

        def constraints(margin: cp.Expression | float) -> list[cp.Constraint]:
            floors = self.floors * margin
            found = [power <= 1, linear >= floors[: 2 * devices]]
            for angle in range(angles):
                first = 4 * angle
                direct, slope, cross = echoes[first], echoes[first + 1], echoes[first + 2 : first + 4]
                # physics.echo_information ≥ floor, as a rotated cone.
                spare = direct + slope - floors[2 * devices + angle]
                found.append(cp.SOC(direct + spare, cp.hstack([2 * cross, direct - spare])))
            return found

        self.rate = cp.Problem(cp.Maximize(cp.sum(cp.log(wanted + self.offsets)) - penalty), constraints(1.0))
        margin = cp.Variable()
        self.margin = cp.Problem(cp.Maximize(margin), [*constraints(margin), margin <= _MOST_MARGIN])
