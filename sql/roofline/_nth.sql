-- A convolution's stride, padding or dilation on one axis: a single value serves for all axes.
CREATE OR REPLACE MACRO _nth(axes, axis) AS coalesce(axes[axis], axes[1])::DOUBLE;
