"""A product with a sparse matrix exports, and any other use of one is refused."""

import pytest
import torch
from torch import nn

from tests.support.symbolics.helpers import (
    REFUSALS,
    agrees,
    dynamic,
    export,
    line_of,
    wave,
)

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")
NEIGHBOURS = wave(5, 4) * (wave(5, 4) > 0.5)


class Graph(nn.Module):
    def __init__(self, kept_as, use):
        super().__init__()
        self.use, self.layer = use, nn.Linear(4, 4)
        if kept_as == "buffer":
            self.register_buffer("matrix", NEIGHBOURS.to_sparse())
        elif kept_as == "parameter":
            self.matrix = nn.Parameter(NEIGHBOURS.to_sparse())
        else:
            self.matrix = NEIGHBOURS.to_sparse_csr()
        self.eval()

    def forward(self, x):
        return self.use(self.matrix, self.layer(x))


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("kept_as", ["buffer", "parameter", "attribute"])
@pytest.mark.parametrize(
    "use",
    [
        lambda matrix, x: torch.sparse.mm(matrix, x.T),
        lambda matrix, x: torch.spmm(matrix.to(x.device), x.T),
        lambda matrix, x: x @ matrix.t(),
        lambda matrix, x: matrix @ x[0] / matrix.size(0),
        lambda matrix, x: matrix.to_dense() * x.sum(0),
    ],
)
def test_a_product_is_right(kept_as, use, dynamo, path):
    model = Graph(kept_as, use)
    matrix, names = model.matrix, list(model.state_dict())
    export(model, (wave(3, 4),), path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, wave(1, 4), wave(7, 4))
    assert model.matrix is matrix and list(model.state_dict()) == names


def test_a_place_that_occurs_twice_holds_the_sum(dynamo, path):
    def model(x):
        twice = torch.sparse_coo_tensor([[0, 1, 0], [2, 0, 2]], x[0], (2, 3))
        return torch.sparse.mm(twice.coalesce(), x.T)

    export(model, (wave(4, 3),), path, dynamo=dynamo, **dynamic(0))
    agrees(path, model, wave(6, 3))


def _normalized(matrix, x):
    return torch.sparse.softmax(matrix, 1) @ x.T


def _listed(matrix, x):
    return matrix.values().sum() * x


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("use", [_normalized, _listed])
def test_another_use_is_refused(use, dynamo, path):
    with pytest.raises(REFUSALS, match="of a sparse tensor") as refusal:
        export(Graph("buffer", use), (wave(3, 4),), path, dynamo=dynamo)
    assert line_of(use, "return") in str(refusal.value)
