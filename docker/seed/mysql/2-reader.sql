CREATE USER reader@'%' IDENTIFIED BY 'reader';
GRANT SELECT ON crm.* TO reader@'%';
