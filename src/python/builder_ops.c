// The builder's methods for arithmetic, shapes and reductions.
#include "python/builder_object.h"

#include "ir/ranges.h"
#include "ir/scalars.h"

static bool read_each(AscBuilderObject *self, PyObject *const *objects, AscOperand *operands, int count) {
  for (int i = 0; i < count; i++)
    if (!asc_read_operand(self, objects[i], &operands[i])) return false;
  return true;
}

PyObject *asc_builder_nullary(AscBuilderObject *self, PyObject *arguments) {
  AscOp kind;
  if (!PyArg_ParseTuple(arguments, "O&", asc_read_op, &kind)) return NULL;
  if (*asc_ops[kind].result)
    return asc_handle_for(self, asc_build_value(&self->b, kind, asc_scalar_type(ASC_I32), ASC_NO_VALUES));
  asc_build_statement(&self->b, kind, ASC_NO_VALUES);
  Py_RETURN_NONE;
}

PyObject *asc_builder_elementwise(AscBuilderObject *self, PyObject *arguments) {
  AscOp kind;
  PyObject *objects[2];
  AscOperand operands[2];
  if (!PyArg_ParseTuple(arguments, "O&OO", asc_read_op, &kind, &objects[0], &objects[1]) ||
      !read_each(self, objects, operands, 2))
    return NULL;
  return asc_handle_for(self, asc_build_elementwise(&self->b, kind, operands[0], operands[1]));
}

static PyObject *on_pair(AscBuilderObject *self, PyObject *arguments,
                         MlirValue (*build)(AscBuilder *, AscOperand, AscOperand)) {
  PyObject *objects[2];
  AscOperand operands[2];
  if (!PyArg_ParseTuple(arguments, "OO", &objects[0], &objects[1]) || !read_each(self, objects, operands, 2))
    return NULL;
  return asc_handle_for(self, build(&self->b, operands[0], operands[1]));
}

PyObject *asc_builder_floor_divide(AscBuilderObject *self, PyObject *arguments) {
  return on_pair(self, arguments, asc_build_floor_divide);
}
PyObject *asc_builder_modulo(AscBuilderObject *self, PyObject *arguments) {
  return on_pair(self, arguments, asc_build_modulo);
}

PyObject *asc_builder_where(AscBuilderObject *self, PyObject *arguments) {
  PyObject *objects[3];
  AscOperand operands[3];
  if (!PyArg_ParseTuple(arguments, "OOO", &objects[0], &objects[1], &objects[2]) ||
      !read_each(self, objects, operands, 3))
    return NULL;
  return asc_handle_for(self, asc_build_where(&self->b, operands[0], operands[1], operands[2]));
}

PyObject *asc_builder_convert(AscBuilderObject *self, PyObject *arguments) {
  PyObject *object;
  AscOperand operand;
  AscType type;
  if (!PyArg_ParseTuple(arguments, "OO&", &object, asc_read_type, &type) || !asc_read_operand(self, object, &operand))
    return NULL;
  return asc_handle_for(self, asc_build_convert(&self->b, operand, type));
}

PyObject *asc_builder_cast(AscBuilderObject *self, PyObject *arguments) {
  PyObject *object;
  AscOperand operand;
  AscDType dtype;
  const char *name;
  if (!PyArg_ParseTuple(arguments, "OO&s", &object, asc_read_dtype, &dtype, &name) ||
      !asc_read_operand(self, object, &operand))
    return NULL;
  for (AscRounding rounding = 0; rounding < ASC_ROUND_COUNT; rounding++)
    if (strcmp(name, asc_rounding_names[rounding]) == 0)
      return asc_handle_for(self, asc_build_cast(&self->b, operand, dtype, rounding));
  return PyErr_Format(PyExc_ValueError, "unknown rounding %s", name);
}

static PyObject *to_shape(AscBuilderObject *self, PyObject *arguments,
                          MlirValue (*build)(AscBuilder *, MlirValue, AscShape)) {
  PyObject *object;
  MlirValue tile;
  AscShape shape;
  if (!PyArg_ParseTuple(arguments, "OO&", &object, asc_read_shape, &shape) || !asc_read_value(self, object, &tile))
    return NULL;
  return asc_handle_for(self, build(&self->b, tile, shape));
}

PyObject *asc_builder_reshape(AscBuilderObject *self, PyObject *arguments) {
  return to_shape(self, arguments, asc_build_reshape);
}
PyObject *asc_builder_broadcast(AscBuilderObject *self, PyObject *arguments) {
  return to_shape(self, arguments, asc_build_broadcast);
}

PyObject *asc_builder_broadcast_shapes(AscBuilderObject *self, PyObject *arguments) {
  AscShape left, right;
  if (!PyArg_ParseTuple(arguments, "O&O&", asc_read_shape, &left, asc_read_shape, &right)) return NULL;
  return asc_broadcast_shapes(&self->b, left, right, &left) ? asc_shape_to_python(left) : asc_builder_fail(self);
}

PyObject *asc_builder_reduce(AscBuilderObject *self, PyObject *arguments) {
  AscOp kind;
  PyObject *object;
  MlirValue tile;
  unsigned axes;
  int keep_dims;
  if (!PyArg_ParseTuple(arguments, "O&OIp", asc_read_op, &kind, &object, &axes, &keep_dims) ||
      !asc_read_value(self, object, &tile))
    return NULL;
  return asc_handle_for(self, asc_build_reduce(&self->b, kind, tile, axes, keep_dims));
}

PyObject *asc_builder_softmax(AscBuilderObject *self, PyObject *arguments) {
  PyObject *object;
  MlirValue tile;
  if (!PyArg_ParseTuple(arguments, "O", &object) || !asc_read_value(self, object, &tile)) return NULL;
  return asc_handle_for(self, asc_build_softmax(&self->b, tile));
}

PyObject *asc_builder_rms_norm(AscBuilderObject *self, PyObject *arguments) {
  PyObject *objects[3];
  MlirValue tile, weights;
  AscOperand epsilon;
  if (!PyArg_ParseTuple(arguments, "OOO", &objects[0], &objects[1], &objects[2]) ||
      !asc_read_value(self, objects[0], &tile) || !asc_read_value(self, objects[1], &weights) ||
      !asc_read_operand(self, objects[2], &epsilon))
    return NULL;
  return asc_handle_for(self, asc_build_rms_norm(&self->b, tile, weights, epsilon));
}

PyObject *asc_builder_is_positive(AscBuilderObject *self, PyObject *arguments) {
  PyObject *object;
  AscOperand operand;
  if (!PyArg_ParseTuple(arguments, "O", &object) || !asc_read_operand(self, object, &operand)) return NULL;
  return PyBool_FromLong(operand.value.ptr ? asc_is_at_least(operand.value, 1) : operand.real > 0);
}

// The constant that was added to the first scalar to make the second, or None.
PyObject *asc_builder_distance(AscBuilderObject *self, PyObject *arguments) {
  PyObject *objects[2];
  AscOperand ends[2];
  if (!PyArg_ParseTuple(arguments, "OO", &objects[0], &objects[1]) || !read_each(self, objects, ends, 2)) return NULL;
  int64_t distance;
  if (!ends[0].value.ptr || !ends[1].value.ptr || !asc_constant_distance(ends[0].value, ends[1].value, &distance))
    Py_RETURN_NONE;
  return PyLong_FromLongLong(distance);
}
