/* The scanner as a Python module. tracewh/formats/chrome/_scanner.pyi describes its functions. */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "scan.h"

static bool declare(Columns *columns, PyObject *keys, uint64_t seed) {
    for (Py_ssize_t place = 0; place < PyTuple_Size(keys); place++) {
        const char *key;
        Py_ssize_t size;
        int type;
        if (!PyArg_Parse(PyTuple_GetItem(keys, place), "(s#C)", &key, &size, &type))
            return false;
        if (!columns_add(columns, (Span){key, (size_t)size}, (Type)type, seed)) {
            PyErr_Format(PyExc_ValueError, "cannot make a column for %s", key);
            return false;
        }
    }
    return true;
}

/* The text is of `bytes`, which no other thread can change while it is read without the GIL. */
static bool prepare(PyObject *arguments, Scan *scan, Span *text) {
    PyObject *bytes, *fields, *args;
    Py_ssize_t start, end;
    unsigned long long seed;
    if (!PyArg_ParseTuple(arguments, "SnnO!O!K", &bytes, &start, &end, &PyTuple_Type, &fields,
                          &PyTuple_Type, &args, &seed))
        return false;
    if (start < 0 || end < start || end > PyBytes_Size(bytes) || end - start >= INT32_MAX) {
        PyErr_SetString(PyExc_ValueError, "the stretch must lie in the text, and be under 2 GiB");
        return false;
    }
    *text = (Span){PyBytes_AsString(bytes) + start, (size_t)(end - start)};
    return declare(&scan->table.fields, fields, seed) && declare(&scan->table.args, args, seed);
}

static PyObject *bytes_of(const Buffer *buffer) {
    return PyBytes_FromStringAndSize(buffer->data, (Py_ssize_t)buffer->size);
}

static PyObject *list_of(const Columns *columns) {
    PyObject *list = PyList_New(columns->keys.count);
    for (int32_t place = 0; list != NULL && place < columns->keys.count; place++) {
        const Column *column = &columns->columns[place];
        const Buffer *text = column->type == NAME ? &column->names.text : &column->text;
        PyObject *item = Py_BuildValue("NNN", bytes_of(&column->values), bytes_of(text),
                                       bytes_of(&column->names.ends));
        if (item == NULL || PyList_SetItem(list, place, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *columns(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Scan scan = {0};
    Span text;
    PyObject *result = NULL;
    if (prepare(arguments, &scan, &text)) {
        PyThreadState *state = PyEval_SaveThread();
        bool may_be_valid = scan_all(&scan, text);
        PyEval_RestoreThread(state);
        if (scan_failed(&scan))
            PyErr_NoMemory();
        else if (!may_be_valid)
            result = Py_NewRef(Py_None);
        else
            result = Py_BuildValue("NNNN", bytes_of(&scan.starts), bytes_of(&scan.left),
                                   list_of(&scan.table.fields), list_of(&scan.table.args));
    }
    scan_free(&scan);
    return result;
}

static PyObject *plain_size(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Scan scan = {0};
    Span text;
    PyObject *result = NULL;
    if (prepare(arguments, &scan, &text)) {
        PyThreadState *state = PyEval_SaveThread();
        size_t size = scan_plain(&scan, text);
        PyEval_RestoreThread(state);
        result = scan_failed(&scan) ? PyErr_NoMemory() : PyLong_FromSize_t(size);
    }
    scan_free(&scan);
    return result;
}

static PyMethodDef functions[] = {
    {"columns", columns, METH_VARARGS, NULL},
    {"plain_size", plain_size, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "_scanner",
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__scanner(void) {
    return PyModuleDef_Init(&definition);
}
