-- Whether an op fetches a batch from a DataLoader or a DataPipe.
CREATE OR REPLACE MACRO _is_loader(name) AS name ^@ 'enumerate(Data';
