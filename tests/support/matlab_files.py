"""Writes one nest of values as MATLAB does, in either format. A dict is a struct, and a list is a row of cells."""

import h5py
import numpy as np
import scipy.io


class Structs(list):
    """A row of structs with the same fields."""


def _for_scipy(value):
    if isinstance(value, dict):
        return {name: _for_scipy(each) for name, each in value.items()}
    if not isinstance(value, list):
        return value
    row = np.empty((1, len(value)), [(name, object) for name in value[0]] if isinstance(value, Structs) else object)
    for index, each in enumerate(map(_for_scipy, value)):
        row[0, index] = tuple(each.values()) if isinstance(value, Structs) else each
    return row


def save_v5(path, variables, compressed=True):
    scipy.io.savemat(path, _for_scipy(variables), do_compression=compressed)


def save_v73(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            _write(file, name, value)


def _references(group, name, values):
    links, store = [], group.file.require_group("#refs#")
    for value in values:
        links.append([_write(store, str(len(store)), value).ref])
    return group.create_dataset(name, data=np.array(links, h5py.ref_dtype))


def _write(group, name, value):
    if isinstance(value, dict | Structs):
        node, kind = group.create_group(name), "struct"
        for field in value if isinstance(value, dict) else value[0]:
            if isinstance(value, dict):
                _write(node, field, value[field])
            else:
                _references(node, field, [each[field] for each in value])
    elif isinstance(value, list):
        group[name] = 0  # keeps the name from being taken by a cell inside
        cells = _references(group, None, value)
        del group[name]
        group[name], node, kind = cells, cells, "cell"
    elif isinstance(value, str):
        node, kind = group.create_dataset(name, data=np.array([[ord(each)] for each in value], np.uint16)), "char"
    else:
        array = np.atleast_2d(value).T
        data = np.rec.fromarrays([array.real, array.imag], names="real,imag") if np.iscomplexobj(array) else array
        node, kind = group.create_dataset(name, data=data), "double"
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node
