"""The normal quantile function, in a form that vectorises. SciPy's takes over twice as long."""

import numpy as np

from evenscale.kernels.jit import Floats, kernel

# Wichura's algorithm AS 241 (Applied Statistics 37, 1988), highest power first.
# fmt: off
MIDDLE_TOP = (2.5090809287301226727e3, 3.3430575583588128105e4, 6.7265770927008700853e4,
               4.5921953931549871457e4, 1.3731693765509461125e4, 1.9715909503065514427e3,
               1.3314166789178437745e2, 3.3871328727963666080e0)
MIDDLE_BOTTOM = (5.2264952788528545610e3, 2.8729085735721942674e4, 3.9307895800092710610e4,
                  2.1213794301586595867e4, 5.3941960214247511077e3, 6.8718700749205790830e2,
                  4.2313330701600911252e1, 1.0)
TAIL_TOP = (7.7454501427834140764e-4, 2.2723844989269184583e-2, 2.4178072517745061177e-1,
             1.2704582524523683826e0, 3.6478483247632046050e0, 5.7694972214606914055e0,
             4.6303378461565452959e0, 1.4234371107496835773e0)
TAIL_BOTTOM = (1.0507500716444168432e-9, 5.4759380849953449460e-4, 1.5198666563616457197e-2,
                1.4810397642748007459e-1, 6.8976733498510000455e-1, 1.6763848301838038494e0,
                2.0531916266377588219e0, 1.0)
# fmt: on


def normal_quantile(levels: Floats) -> Floats:
    """Right to about 1e-15 for levels from 1e-10 to 1 - 1e-10."""
    scores: Floats = np.minimum(levels, 1 - levels)
    _finish(levels, np.log(scores, out=scores))
    return scores


@kernel
def _polynomial(x: float, terms: tuple[float, ...]) -> float:
    high = ((terms[0] * x + terms[1]) * x + terms[2]) * x + terms[3]
    return (((high * x + terms[4]) * x + terms[5]) * x + terms[6]) * x + terms[7]


@kernel
def _finish(levels: Floats, scores: Floats) -> None:
    """Overwrite the logarithm of each level's tail area with its score."""
    for i in range(len(levels)):
        centred = levels[i] - 0.5
        near, far = 0.180625 - centred * centred, np.sqrt(-scores[i]) - 1.6
        middle = (centred * _polynomial(near, MIDDLE_TOP), _polynomial(near, MIDDLE_BOTTOM))
        tail = (np.copysign(_polynomial(far, TAIL_TOP), centred), _polynomial(far, TAIL_BOTTOM))
        top, bottom = middle if abs(centred) <= 0.425 else tail
        scores[i] = top / bottom
