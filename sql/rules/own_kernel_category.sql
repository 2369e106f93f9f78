-- `own_kernel_category(name)` is for your additions to `kernel_category` and `kernel_class`, and
-- wins over both. Replace it to give the category of your kernels, by their names as recorded, and
-- NULL for the rest. `communication` and `copy` set the class too.
CREATE OR REPLACE MACRO own_kernel_category(name) AS NULL::VARCHAR;
