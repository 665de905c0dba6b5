"""com.example.CDist: the distance from each row of `a` to each row of `b`."""

from ingot_script import Tensor, cast, output_tensor, parallel, script, sqrt, vectorize


@script
def cdist(a: Tensor, b: Tensor, metric: str = "sqeuclidean") -> Tensor:
    assert metric in ("sqeuclidean", "euclidean"), "the metric is not one that we know"
    assert a.shape[1] == b.shape[1], "the rows differ in length"
    distances = output_tensor((len(a), len(b)), a.dtype)
    for i in parallel(len(a)):
        for j in range(len(b)):
            total = cast(0, a.dtype)
            for k in vectorize(a.shape[1]):
                gap = a[i, k] - b[j, k]
                total += gap * gap
            distances[i, j] = sqrt(total) if metric == "euclidean" else total
    return distances
